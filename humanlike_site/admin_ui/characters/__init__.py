"""A character's admin pages: the form, the overview and the playground."""
