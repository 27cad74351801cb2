from django.contrib.admin import apps


class AdminConfig(apps.AdminConfig):
    default_site = "humanlike_site.admin_ui.site.Site"
