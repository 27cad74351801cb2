from humanlike_site.backups.models import BackupSchedule
from humanlike_site.controller.models import Tab
from humanlike_site.importing.models import StoredCard, Upload, UploadedBytes

__all__ = ["BackupSchedule", "StoredCard", "Tab", "Upload", "UploadedBytes"]
