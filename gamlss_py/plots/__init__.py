"""Charts. They are matplotlib figures made without pyplot, so no backend is chosen."""
