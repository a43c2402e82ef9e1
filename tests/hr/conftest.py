from hr.acme import acme, sqlite_url

__all__ = ["acme", "sqlite_url"]
