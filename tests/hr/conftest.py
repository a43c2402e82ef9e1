from hr.acme import acme, shared_engines, sqlite_url

__all__ = ["acme", "shared_engines", "sqlite_url"]
