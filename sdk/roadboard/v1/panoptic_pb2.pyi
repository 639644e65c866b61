from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CameraName(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UNKNOWN: _ClassVar[CameraName]
    FRONT: _ClassVar[CameraName]
    FRONT_LEFT: _ClassVar[CameraName]
    FRONT_RIGHT: _ClassVar[CameraName]
    SIDE_LEFT: _ClassVar[CameraName]
    SIDE_RIGHT: _ClassVar[CameraName]
UNKNOWN: CameraName
FRONT: CameraName
FRONT_LEFT: CameraName
FRONT_RIGHT: CameraName
SIDE_LEFT: CameraName
SIDE_RIGHT: CameraName

class CameraSegmentationLabel(_message.Message):
    __slots__ = ("panoptic_label_divisor", "panoptic_label", "instance_id_to_global_id_mapping", "sequence_id", "num_cameras_covered")
    class InstanceMapping(_message.Message):
        __slots__ = ("local_instance_id", "global_instance_id", "is_tracked", "id_high_bits")
        LOCAL_INSTANCE_ID_FIELD_NUMBER: _ClassVar[int]
        GLOBAL_INSTANCE_ID_FIELD_NUMBER: _ClassVar[int]
        IS_TRACKED_FIELD_NUMBER: _ClassVar[int]
        ID_HIGH_BITS_FIELD_NUMBER: _ClassVar[int]
        local_instance_id: int
        global_instance_id: int
        is_tracked: bool
        id_high_bits: int
        def __init__(self, local_instance_id: _Optional[int] = ..., global_instance_id: _Optional[int] = ..., is_tracked: bool = ..., id_high_bits: _Optional[int] = ...) -> None: ...
    PANOPTIC_LABEL_DIVISOR_FIELD_NUMBER: _ClassVar[int]
    PANOPTIC_LABEL_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_ID_TO_GLOBAL_ID_MAPPING_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_ID_FIELD_NUMBER: _ClassVar[int]
    NUM_CAMERAS_COVERED_FIELD_NUMBER: _ClassVar[int]
    panoptic_label_divisor: int
    panoptic_label: bytes
    instance_id_to_global_id_mapping: _containers.RepeatedCompositeFieldContainer[CameraSegmentationLabel.InstanceMapping]
    sequence_id: str
    num_cameras_covered: bytes
    def __init__(self, panoptic_label_divisor: _Optional[int] = ..., panoptic_label: _Optional[bytes] = ..., instance_id_to_global_id_mapping: _Optional[_Iterable[_Union[CameraSegmentationLabel.InstanceMapping, _Mapping]]] = ..., sequence_id: _Optional[str] = ..., num_cameras_covered: _Optional[bytes] = ...) -> None: ...

class CameraSegmentationFrame(_message.Message):
    __slots__ = ("camera_segmentation_label", "context_name", "frame_timestamp_micros", "camera_name")
    CAMERA_SEGMENTATION_LABEL_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_NAME_FIELD_NUMBER: _ClassVar[int]
    FRAME_TIMESTAMP_MICROS_FIELD_NUMBER: _ClassVar[int]
    CAMERA_NAME_FIELD_NUMBER: _ClassVar[int]
    camera_segmentation_label: CameraSegmentationLabel
    context_name: str
    frame_timestamp_micros: int
    camera_name: CameraName
    def __init__(self, camera_segmentation_label: _Optional[_Union[CameraSegmentationLabel, _Mapping]] = ..., context_name: _Optional[str] = ..., frame_timestamp_micros: _Optional[int] = ..., camera_name: _Optional[_Union[CameraName, str]] = ...) -> None: ...

class CameraSegmentationFrameList(_message.Message):
    __slots__ = ("frames",)
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    frames: _containers.RepeatedCompositeFieldContainer[CameraSegmentationFrame]
    def __init__(self, frames: _Optional[_Iterable[_Union[CameraSegmentationFrame, _Mapping]]] = ...) -> None: ...

class CameraSegmentationSubmission(_message.Message):
    __slots__ = ("account_name", "unique_method_name", "authors", "affiliation", "description", "method_link", "frame_dt", "runtime_ms", "predicted_segmentation_labels")
    ACCOUNT_NAME_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_METHOD_NAME_FIELD_NUMBER: _ClassVar[int]
    AUTHORS_FIELD_NUMBER: _ClassVar[int]
    AFFILIATION_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    METHOD_LINK_FIELD_NUMBER: _ClassVar[int]
    FRAME_DT_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_MS_FIELD_NUMBER: _ClassVar[int]
    PREDICTED_SEGMENTATION_LABELS_FIELD_NUMBER: _ClassVar[int]
    account_name: str
    unique_method_name: str
    authors: _containers.RepeatedScalarFieldContainer[str]
    affiliation: str
    description: str
    method_link: str
    frame_dt: int
    runtime_ms: float
    predicted_segmentation_labels: CameraSegmentationFrameList
    def __init__(self, account_name: _Optional[str] = ..., unique_method_name: _Optional[str] = ..., authors: _Optional[_Iterable[str]] = ..., affiliation: _Optional[str] = ..., description: _Optional[str] = ..., method_link: _Optional[str] = ..., frame_dt: _Optional[int] = ..., runtime_ms: _Optional[float] = ..., predicted_segmentation_labels: _Optional[_Union[CameraSegmentationFrameList, _Mapping]] = ...) -> None: ...

class CameraSegmentationMetrics(_message.Message):
    __slots__ = ("wstq", "waq", "miou", "frame_dt", "runtime_ms")
    WSTQ_FIELD_NUMBER: _ClassVar[int]
    WAQ_FIELD_NUMBER: _ClassVar[int]
    MIOU_FIELD_NUMBER: _ClassVar[int]
    FRAME_DT_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_MS_FIELD_NUMBER: _ClassVar[int]
    wstq: float
    waq: float
    miou: float
    frame_dt: int
    runtime_ms: float
    def __init__(self, wstq: _Optional[float] = ..., waq: _Optional[float] = ..., miou: _Optional[float] = ..., frame_dt: _Optional[int] = ..., runtime_ms: _Optional[float] = ...) -> None: ...
