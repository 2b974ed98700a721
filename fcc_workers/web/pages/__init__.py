"""The operator's pages. They are rendered here, and work without JavaScript."""
