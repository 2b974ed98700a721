"""Everything that a user can ask, one function each. The CLI, the tasks, HTTP and the pages call these."""
