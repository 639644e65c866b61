from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ObstacleFrame(_message.Message):
    __slots__ = ("sequence", "name", "height", "width", "type", "scores", "low", "high", "resize", "plane_type", "planes")
    class Type(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        UNKNOWN: _ClassVar[ObstacleFrame.Type]
        FLOAT16: _ClassVar[ObstacleFrame.Type]
        FLOAT32: _ClassVar[ObstacleFrame.Type]
        UINT8: _ClassVar[ObstacleFrame.Type]
        UINT16: _ClassVar[ObstacleFrame.Type]
        FLOAT64: _ClassVar[ObstacleFrame.Type]
        INT64: _ClassVar[ObstacleFrame.Type]
        UINT64: _ClassVar[ObstacleFrame.Type]
        FLOAT80: _ClassVar[ObstacleFrame.Type]
        FLOAT64_STEPS: _ClassVar[ObstacleFrame.Type]
    UNKNOWN: ObstacleFrame.Type
    FLOAT16: ObstacleFrame.Type
    FLOAT32: ObstacleFrame.Type
    UINT8: ObstacleFrame.Type
    UINT16: ObstacleFrame.Type
    FLOAT64: ObstacleFrame.Type
    INT64: ObstacleFrame.Type
    UINT64: ObstacleFrame.Type
    FLOAT80: ObstacleFrame.Type
    FLOAT64_STEPS: ObstacleFrame.Type
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    RESIZE_FIELD_NUMBER: _ClassVar[int]
    PLANE_TYPE_FIELD_NUMBER: _ClassVar[int]
    PLANES_FIELD_NUMBER: _ClassVar[int]
    sequence: str
    name: str
    height: int
    width: int
    type: ObstacleFrame.Type
    scores: bytes
    low: float
    high: float
    resize: bool
    plane_type: ObstacleFrame.Type
    planes: bytes
    def __init__(self, sequence: _Optional[str] = ..., name: _Optional[str] = ..., height: _Optional[int] = ..., width: _Optional[int] = ..., type: _Optional[_Union[ObstacleFrame.Type, str]] = ..., scores: _Optional[bytes] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., resize: bool = ..., plane_type: _Optional[_Union[ObstacleFrame.Type, str]] = ..., planes: _Optional[bytes] = ...) -> None: ...

class ObstacleFrameList(_message.Message):
    __slots__ = ("frames",)
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    frames: _containers.RepeatedCompositeFieldContainer[ObstacleFrame]
    def __init__(self, frames: _Optional[_Iterable[_Union[ObstacleFrame, _Mapping]]] = ...) -> None: ...

class ObstacleSubmission(_message.Message):
    __slots__ = ("account_name", "unique_method_name", "authors", "affiliation", "description", "method_link", "frame_dt", "runtime_ms", "score_maps")
    ACCOUNT_NAME_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_METHOD_NAME_FIELD_NUMBER: _ClassVar[int]
    AUTHORS_FIELD_NUMBER: _ClassVar[int]
    AFFILIATION_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    METHOD_LINK_FIELD_NUMBER: _ClassVar[int]
    FRAME_DT_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_MS_FIELD_NUMBER: _ClassVar[int]
    SCORE_MAPS_FIELD_NUMBER: _ClassVar[int]
    account_name: str
    unique_method_name: str
    authors: _containers.RepeatedScalarFieldContainer[str]
    affiliation: str
    description: str
    method_link: str
    frame_dt: int
    runtime_ms: float
    score_maps: ObstacleFrameList
    def __init__(self, account_name: _Optional[str] = ..., unique_method_name: _Optional[str] = ..., authors: _Optional[_Iterable[str]] = ..., affiliation: _Optional[str] = ..., description: _Optional[str] = ..., method_link: _Optional[str] = ..., frame_dt: _Optional[int] = ..., runtime_ms: _Optional[float] = ..., score_maps: _Optional[_Union[ObstacleFrameList, _Mapping]] = ...) -> None: ...
