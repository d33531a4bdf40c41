"""The two ways to write a task, and the user's own function as one."""
