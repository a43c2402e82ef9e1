from hr.acme import acme

__all__ = ["acme"]
