"""Replacing upstream's copies of a cluster's credential, also in pods."""

import base64
import json
import re

from oslo_utils import timeutils
import yaml

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import fields
from magnum_cluster_api_fix.clients import workload
from magnum_cluster_api_fix.clients.writes.kubernetes import Writer
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model.actions import NewCredential
from magnum_cluster_api_fix.model.actions import ReplaceCopy
from magnum_cluster_api_fix.model.actions import RestartAddOn
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Verb

_SETTING = re.compile(
    r"^([ \t]*application-credential-(id|secret)[ \t]*=)[^\r\n]*", re.M
)
_MANIFESTS = (".yaml", ".yml")
_HAS_COPY = re.compile("application-credential-id|os-applicationCredentialID")


def replace(kube: Writer, copy: ReplaceCopy, namespace: str) -> None:
    if copy.kind == kinds.CLUSTER:
        _in_topology(kube, copy, namespace)
    elif copy.inside:
        with workload.connect(kube, copy.inside, namespace) as inside:
            _in_data(Writer(inside), copy, kinds.WORKLOAD_NAMESPACE)
    else:
        _in_data(kube, copy, namespace)


def restart(kube: Writer, add_on: RestartAddOn, namespace: str) -> None:
    now = timeutils.utcnow().strftime("%Y-%m-%dT%H:%M:%SZ")
    metadata = {"annotations": {"kubectl.kubernetes.io/restartedAt": now}}
    with workload.connect(kube, add_on.inside, namespace) as inside:
        Writer(inside).on_object(
            Verb.PATCH,
            add_on.kind,
            add_on.name,
            kinds.WORKLOAD_NAMESPACE,
            {"spec": {"template": {"metadata": metadata}}},
        )


def _in_data(kube: Writer, copy: ReplaceCopy, namespace: str) -> None:
    raw = kube.get(copy.kind, copy.name, namespace)
    convert = _in_base64 if copy.kind == kinds.SECRET else _in_text
    old = fields.text_map(raw, "data")
    if copy.inside:
        # Upstream puts no manifest there, and a tenant's is not parsed.
        old = {k: v for k, v in old.items() if not k.endswith(_MANIFESTS)}
    try:
        new = {key: convert(key, old[key], copy.credential) for key in old}
    except (ValueError, yaml.YAMLError):
        # The parser's message would quote the credential.
        raise errors.malformed(Call(Verb.GET, copy.kind)) from None
    if new != old:
        version = fields.text(raw, "metadata", "resourceVersion")
        patch = {"metadata": {"resourceVersion": version}, "data": new}
        kube.on_object(Verb.PATCH, copy.kind, copy.name, namespace, patch)


def _in_topology(kube: Writer, copy: ReplaceCopy, namespace: str) -> None:
    raw = kube.get(copy.kind, copy.name, namespace)
    variables = fields.items(raw, "spec", "topology", "variables")
    for index, variable in enumerate(variables):
        if fields.text(variable, "name") != kinds.CLOUD_CONF_VARIABLE:
            continue
        old = fields.text(variable, "value")
        try:
            new = _in_base64("cloud.conf", old, copy.credential)
        except ValueError:
            raise errors.malformed(Call(Verb.GET, copy.kind)) from None
        path = f"/spec/topology/variables/{index}/value"
        patch = [
            {"op": "test", "path": path, "value": old},
            {"op": "replace", "path": path, "value": new},
        ]
        kube.on_object(Verb.PATCH, copy.kind, copy.name, namespace, patch)


def _in_base64(key: str, value: str, credential: NewCredential) -> str:
    text = base64.b64decode(value).decode(errors="surrogateescape")
    new = _in_text(key, text, credential).encode(errors="surrogateescape")
    return base64.b64encode(new).decode()


def _in_text(key: str, text: str, credential: NewCredential) -> str:
    """Return one value of a Secret or ConfigMap, with the new credential."""
    if key == "os-applicationCredentialID":
        return credential.id
    if key == "os-applicationCredentialSecret":
        return credential.secret
    if key.endswith(".conf"):
        return _SETTING.sub(
            lambda found: found[1] + _quoted(getattr(credential, found[2])),
            text,
        )
    if not (key.endswith(_MANIFESTS) and _HAS_COPY.search(text)):
        return text
    manifests = list(yaml.safe_load_all(text))
    for manifest in manifests:
        for name, value in fields.text_map(manifest, "stringData").items():
            manifest["stringData"][name] = _in_text(name, value, credential)
    return yaml.safe_dump_all(manifests)


def _quoted(value: str) -> str:
    """Quote a secret that a user chose: ; and # would start a comment."""
    is_plain = re.fullmatch(r"[\w-]+", value)
    return value if is_plain else json.dumps(value, ensure_ascii=False)
