"""Growth references: fitted to measurements, or read from a published LMS table."""
