"""XML without entities, so that a small file cannot expand or reach for another."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from benchwatch_bn.errors import InputError


def parse_xml(data: bytes) -> Element:
    """The root element. Tags and attribute names come in lower case, without a namespace."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.specified_attributes = True  # a DTD's defaults would be copied into every element
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    parser.StartElementHandler = lambda tag, attributes: builder.start(
        _plain(tag), {_plain(key): value for key, value in attributes.items()}
    )
    parser.EndElementHandler = lambda tag: builder.end(_plain(tag))
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(data.lstrip(), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: its encoding
        raise InputError(f"broken XML: {error}") from None
    return builder.close()


def _plain(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _refuse_entity(name: str, *_: object) -> None:
    raise InputError(f"it uses the XML entity {name!r}; entities are refused as unsafe")
