"""One exception class for each of memcore's error codes."""


class MemcoreError(Exception):
    """Any failure of memcore. `code` is the same in every language."""

    code: str = "internal"


class InvalidInputError(MemcoreError, ValueError):
    """The request is wrong; nothing was changed."""

    code = "invalid_input"


class NotFoundError(MemcoreError, LookupError):
    """No such fragment, project, file or store."""

    code = "not_found"


class ConflictError(MemcoreError):
    """The write disagrees with what is stored; nothing was changed."""

    code = "conflict"


class BusyError(MemcoreError):
    """Another writer held the lock past the timeout."""

    code = "busy"


class CorruptError(MemcoreError):
    """The file is damaged or is not a store. It is left as it is."""

    code = "corrupt"


class NewerSchemaError(MemcoreError):
    """A newer memcore wrote the file. It is left as it is."""

    code = "newer_schema"


class ModelError(MemcoreError):
    """The embedding model is missing, broken or not the store's."""

    code = "model"


class IoError(MemcoreError):
    """The file system refused."""

    code = "io"


class InternalError(MemcoreError):
    """A bug in memcore."""

    code = "internal"


_BY_CODE = {kind.code: kind for kind in MemcoreError.__subclasses__()}


def error_for(code: str, message: str) -> MemcoreError:
    error = _BY_CODE.get(code, MemcoreError)(message)
    error.code = code
    return error
