from humanlike_site.controller.models import Tab
from humanlike_site.importing.models import StoredCard, Upload, UploadedBytes

__all__ = ["StoredCard", "Tab", "Upload", "UploadedBytes"]
