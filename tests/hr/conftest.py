from hr.acme import acme, acme_on_sqlite, shared_engines, sqlite_url

__all__ = ["acme", "acme_on_sqlite", "shared_engines", "sqlite_url"]
