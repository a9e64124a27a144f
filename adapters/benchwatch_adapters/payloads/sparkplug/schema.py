"""The part of Sparkplug B's protobuf schema that readings need, and the values of its metrics."""

from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from benchwatch_adapters.rejections import PayloadError

DOUBLE, BOOLEAN, STRING = 10, 11, 12  # Sparkplug's data types
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}

# Number, name and type of each field. * repeats; | is one of the alternatives of `value`.
# Text is declared as bytes, since proto2 leaves its encoding unchecked.
_MESSAGES = {
    "Payload": "1 timestamp uint64, 2 metrics Metric*, 3 seq uint64, 4 uuid bytes",
    "Metric": "1 name bytes, 2 alias uint64, 3 timestamp uint64, 4 datatype uint32,"
    "5 is_historical bool, 7 is_null bool, 9 properties PropertySet, 10 int_value uint32|,"
    "11 long_value uint64|, 12 float_value float|, 13 double_value double|,"
    "14 boolean_value bool|, 15 string_value bytes|, 16 bytes_value bytes|,"
    "17 dataset_value bytes|, 18 template_value Template|",
    "PropertySet": "1 keys bytes*, 2 values PropertyValue*",
    "PropertyValue": "1 type uint32, 3 int_value uint32, 8 string_value bytes",
    "Template": "2 metrics Metric*, 5 is_definition bool",
}


def _payload_class() -> Any:
    file, kinds = FileDescriptorProto(name="sparkplug_b.proto"), FieldDescriptorProto
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name, oneof_decl=[{"name": "value"}] * ("|" in fields))
        for number, field_name, marked in map(str.split, fields.split(",")):
            field, kind = message.field.add(name=field_name, number=int(number)), marked.strip("*|")
            field.label = kinds.LABEL_REPEATED if "*" in marked else kinds.LABEL_OPTIONAL
            if "|" in marked:
                field.oneof_index = 0
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, kind
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    pool = DescriptorPool()
    pool.Add(file)
    return GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def parse_payload(data: bytes) -> Any:
    try:
        payload = Payload.FromString(data)
    except DecodeError:
        raise PayloadError("malformed", "not a Sparkplug B payload") from None
    if payload.uuid == b"SPBV1.0_COMPRESSED":
        raise PayloadError("malformed", "compressed; turn compression off at the edge node")
    return payload


def text(data: bytes) -> str:
    return data.decode(errors="replace")


def metric_value(metric: Any, datatype: int) -> Any:
    kind = metric.WhichOneof("value")
    if metric.is_null or kind is None:
        return None
    value = getattr(metric, kind)
    if kind in ("int_value", "long_value"):
        if not datatype:
            raise PayloadError("unknown_alias", "an integer whose sign only a birth can tell")
        if bits := _SIGNED_BITS.get(datatype):  # senders sign-extend to any width, or to none
            half = 1 << bits - 1
            return (value + half) % (2 * half) - half
    return text(value) if kind == "string_value" else value


def metric_property(metric: Any, key: bytes) -> Any:
    properties = metric.properties
    pairs = zip(properties.keys, properties.values, strict=False)
    return next((value for name, value in pairs if name.lower() == key), None)
