"""The app: a server on 127.0.0.1, and a page that links a user's own files."""
