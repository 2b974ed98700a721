"""What only the pages read or draft. Each function is a service, so `service.py` checks its role.

These requests and responses are not public, and may change with the templates.
"""
