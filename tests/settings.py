import atexit
import contextlib
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="humanlike-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

# A developer's own settings must not reach the tests.
for _name in [name for name in os.environ if name.startswith("HUMANLIKE_")]:
    del os.environ[_name]
os.environ.update(
    HUMANLIKE_HOME=_home,
    HUMANLIKE_EMBEDDINGS="off",
    HUMANLIKE_SECRET_KEY="for-tests-only",
    DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""),
    REDIS_URL=os.environ.get("TEST_REDIS_URL", ""),
)

with contextlib.chdir(_home):  # away from any .env
    from humanlike_site.settings import *  # noqa: F403
    from humanlike_site.settings import DATABASES

if not os.environ["DATABASE_URL"]:
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
