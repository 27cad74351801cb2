"""The admin site, its dashboard and menu, and the pages that span apps."""
