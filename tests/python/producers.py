"""Arrays of no known library."""


class Producer:
    """Speaks DLPack and nothing else."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class OldProducer(Producer):
    """Predates DLPack's versions."""

    def __dlpack__(self, stream=None):
        return self._array.__dlpack__()
