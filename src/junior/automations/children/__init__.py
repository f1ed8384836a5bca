"""The tools that start child agents and the advisor. `store.conversations.children` brings their results back."""
