"""The file calls. Paths and names under /workspace are in hexadecimal, since they need not be text."""

from execbay_executor.protocol.requests import Call, Fields


class PathCall(Call):
    path: str


class Conditional(Fields):
    """ETags, or `*`, that the file must or must not have, and a second that it must not be newer than."""

    if_match: list[str] | None = None
    if_none_match: list[str] | None = None
    if_unmodified_since: int | None = None


class Writing(Conditional):
    """Also the time and the mode that the new file gets."""

    modified: int | None = None
    mode: int | None = None


class Describe(PathCall):
    kind = "file.describe"

    content: bool
    properties: bool


class PeekDescribe(Describe):
    """Does not count as activity."""

    kind = "file.peek_describe"


class ListFolder(PathCall):
    kind = "file.list"

    after: str
    limit: int
    properties: bool


class PeekListFolder(ListFolder):
    """Does not count as activity."""

    kind = "file.peek_list"


class ListInOrder(PathCall):
    """One page of a folder, as `protocol.ordering` has it."""

    kind = "file.list_in_order"

    sort: str
    descending: bool
    search: str
    after: str
    limit: int


class DescribeSpace(Call):
    kind = "file.space"


class SearchFiles(PathCall):
    kind = "file.search"

    pattern: str
    literal: bool
    ignore_case: bool
    glob: str
    exclude: str
    limit: int
    from_path: str
    from_line: int


class Download(PathCall):
    kind = "file.download"

    start: int
    end: int
    # Of the file as the caller saw it.
    inode: int
    size: int
    etag: str


class DownloadArchive(PathCall):
    kind = "file.archive"


class Pack(PathCall):
    kind = "file.pack"

    # None for all.
    members: list[str] | None


class Checksum(PathCall):
    kind = "file.checksum"

    members: list[str]


class Unpack(PathCall):
    kind = "file.unpack"


class Upload(PathCall, Writing):
    kind = "file.upload"

    size: int | None = None


class Join(PathCall, Writing):
    kind = "file.join"

    parts: list[str]


class MakeFolder(PathCall, Conditional):
    kind = "file.make_folder"


class Delete(PathCall, Conditional):
    kind = "file.delete"

    recursive: bool


class TwoPathCall(PathCall):
    to: str
    overwrite: bool
    # Even a folder.
    recursive_overwrite: bool


class Move(TwoPathCall, Conditional):
    kind = "file.move"


class Copy(TwoPathCall):
    kind = "file.copy"

    recursive: bool


class SetProperties(PathCall):
    kind = "file.set_properties"

    properties: str


class SetModified(PathCall):
    kind = "file.set_modified"

    modified: int


class AnywhereCall(Call):
    """For any file in the container. Its path is plain text, as a command would write it."""

    path: str
    user: str | None


class ReadAnywhere(AnywhereCall):
    kind = "fs.read"


class WriteAnywhere(AnywhereCall):
    kind = "fs.write"
