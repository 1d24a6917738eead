"""The web interface, and share links.

`serving` runs the `app`, whose `pages` stand behind the `guard`. They fill the templates in `html` from core's queries.
A `subject` is one log to show: a stored one, or one of the `copies` that `links` open.
"""
