"""The site: settings, URLs, the dashboard and the commands that run it."""
