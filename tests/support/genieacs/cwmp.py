"""The few CWMP messages that a diagnostic needs, for both ends of a session."""

from xml.etree import ElementTree
from xml.sax.saxutils import escape

NAMESPACES = (
    'xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/" xmlns:cwmp="urn:dslforum-org:cwmp-1-0" '
    'xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
)
XSI_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"


def tag(name, *children):
    return f"<{name}>{''.join(children)}</{name}>"


def fields(**texts):
    return "".join(tag(name, escape(str(text))) for name, text in texts.items())


def _text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def parameter_list(values):
    """Write a ParameterList from (name, value, type) triples."""
    return tag(
        "ParameterList",
        *(
            tag(
                "ParameterValueStruct",
                fields(Name=name),
                f'<Value xsi:type="{type_}">{escape(_text(value))}</Value>',
            )
            for name, value, type_ in values
        ),
    )


def parameters(message):
    """Read a message's ParameterList as (name, value, type) triples."""
    return [
        (struct.findtext("Name"), struct.findtext("Value"), struct.find("Value").get(XSI_TYPE))
        for struct in message.iter("ParameterValueStruct")
    ]


def fault(code, text):
    detail = tag("detail", tag("cwmp:Fault", fields(FaultCode=code, FaultString=text)))
    return tag("soap:Fault", fields(faultcode="Client", faultstring="CWMP fault"), detail)


def envelope(body, id_="1"):
    header = tag("soap:Header", f'<cwmp:ID soap:mustUnderstand="1">{id_}</cwmp:ID>')
    return f"<soap:Envelope {NAMESPACES}>{header}{tag('soap:Body', body)}</soap:Envelope>".encode()


def parse(document):
    """Return a SOAP envelope's method name, the method's element, and the message's id."""
    root = ElementTree.fromstring(document)
    message = root.find("{*}Body")[0]
    return message.tag.rpartition("}")[2], message, root.findtext("{*}Header/{*}ID")
