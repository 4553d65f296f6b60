"""Plumbing for calling other servers, and for being one."""
