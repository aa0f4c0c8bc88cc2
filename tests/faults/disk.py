"""A full disk, for a service in the tests' own process."""


class Disk:
    """While it is full, the service can read and cannot commit."""

    def __init__(self, bot):
        self.full, self.refusals = False, 0
        bot.service.desk.database.before_commit(self._write)

    def _write(self, _tx):
        if self.full:
            self.refusals += 1
            raise OSError("No space left on device")
