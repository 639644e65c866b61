from roadboard.v1 import panoptic_pb2 as _panoptic_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Frame(_message.Message):
    __slots__ = ("context", "timestamp_micros", "images")
    class Transform(_message.Message):
        __slots__ = ("transform",)
        TRANSFORM_FIELD_NUMBER: _ClassVar[int]
        transform: _containers.RepeatedScalarFieldContainer[float]
        def __init__(self, transform: _Optional[_Iterable[float]] = ...) -> None: ...
    class Calibration(_message.Message):
        __slots__ = ("name", "intrinsic", "extrinsic")
        NAME_FIELD_NUMBER: _ClassVar[int]
        INTRINSIC_FIELD_NUMBER: _ClassVar[int]
        EXTRINSIC_FIELD_NUMBER: _ClassVar[int]
        name: _panoptic_pb2.CameraName
        intrinsic: _containers.RepeatedScalarFieldContainer[float]
        extrinsic: Frame.Transform
        def __init__(self, name: _Optional[_Union[_panoptic_pb2.CameraName, str]] = ..., intrinsic: _Optional[_Iterable[float]] = ..., extrinsic: _Optional[_Union[Frame.Transform, _Mapping]] = ...) -> None: ...
    class Context(_message.Message):
        __slots__ = ("name", "camera_calibrations")
        NAME_FIELD_NUMBER: _ClassVar[int]
        CAMERA_CALIBRATIONS_FIELD_NUMBER: _ClassVar[int]
        name: str
        camera_calibrations: _containers.RepeatedCompositeFieldContainer[Frame.Calibration]
        def __init__(self, name: _Optional[str] = ..., camera_calibrations: _Optional[_Iterable[_Union[Frame.Calibration, _Mapping]]] = ...) -> None: ...
    class Image(_message.Message):
        __slots__ = ("name", "image", "camera_segmentation_label")
        NAME_FIELD_NUMBER: _ClassVar[int]
        IMAGE_FIELD_NUMBER: _ClassVar[int]
        CAMERA_SEGMENTATION_LABEL_FIELD_NUMBER: _ClassVar[int]
        name: _panoptic_pb2.CameraName
        image: bytes
        camera_segmentation_label: _panoptic_pb2.CameraSegmentationLabel
        def __init__(self, name: _Optional[_Union[_panoptic_pb2.CameraName, str]] = ..., image: _Optional[bytes] = ..., camera_segmentation_label: _Optional[_Union[_panoptic_pb2.CameraSegmentationLabel, _Mapping]] = ...) -> None: ...
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_MICROS_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    context: Frame.Context
    timestamp_micros: int
    images: _containers.RepeatedCompositeFieldContainer[Frame.Image]
    def __init__(self, context: _Optional[_Union[Frame.Context, _Mapping]] = ..., timestamp_micros: _Optional[int] = ..., images: _Optional[_Iterable[_Union[Frame.Image, _Mapping]]] = ...) -> None: ...
