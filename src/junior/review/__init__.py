"""The agent raises review items (`tools`, `approvals`); people see (`desk`) and answer (`actions`) them."""
