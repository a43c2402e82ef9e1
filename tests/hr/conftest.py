from hr.acme import acme, acme_on_sqlite

__all__ = ["acme", "acme_on_sqlite"]
