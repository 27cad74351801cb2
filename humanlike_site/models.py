from humanlike_site.controller.models import Tab

__all__ = ["Tab"]
