"""Junior's own tools, one folder for each family. The `Tool` type is in `junior.agent.tool`."""
