"""Reads rendered manifests as a cluster would."""

import math
import re

from tests.support.data import ROOT

K8S = ROOT / "deploy" / "k8s"
ADDRESS = re.compile(r"\b(skycaption[a-z0-9-]*):(\d+)\b")


def name_of(thing):
    return thing["metadata"]["name"]


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def main_of(workload):
    (container,) = pod_of(workload)["containers"]
    return container


def containers_of(workload):
    return [*pod_of(workload).get("initContainers", ()), main_of(workload)]


def selects(selector, workload):
    labels = workload["spec"]["template"]["metadata"]["labels"]
    expressions = selector.get("matchExpressions", ())
    assert all(each["operator"] == "In" for each in expressions)
    among = all(labels.get(each["key"]) in each["values"] for each in expressions)
    return among and selector.get("matchLabels", {}).items() <= labels.items()


def port_of(workload, port):
    """The number of a declared port that is given by name or number, else None."""
    ports = main_of(workload).get("ports", ())
    return next((each["containerPort"] for each in ports if port in (each["name"], each["containerPort"])), None)


def expand(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], text)


class Manifests:
    def __init__(self, objects, secret):
        self.objects = objects
        self._secrets = {"skycaption": secret}
        self.workloads = self.of_kind("Deployment", "StatefulSet", "Job")

    def of_kind(self, *kinds):
        return [each for each in self.objects if each["kind"] in kinds]

    def get(self, kind, name):
        return {name_of(each): each for each in self.of_kind(kind)}[name]

    def selected(self, selector):
        return [workload for workload in self.workloads if selects(selector, workload)]

    def variables(self, container):
        """Raises KeyError for a reference to what does not exist, or is defined only further down."""
        variables = {}
        for source in container.get("envFrom", ()):
            variables |= self.get("ConfigMap", source["configMapRef"]["name"])["data"]
        for entry in container.get("env", ()):
            match entry:
                case {"value": text}:
                    value = expand(text, variables)
                case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                    value = self._secrets[name][key]
                case {"valueFrom": {"resourceFieldRef": {"resource": "requests.cpu"}}}:
                    cores = container["resources"]["requests"]["cpu"]
                    value = str(math.ceil(float(cores.replace("m", "e-3"))))
                case _:
                    raise NotImplementedError(entry)
            variables[entry["name"]] = value
        return variables

    def behind(self, host, port):
        """The one workload that an address leads to, and its port. Raises KeyError or ValueError if there is none."""
        service = self.get("Service", host)["spec"]
        (workload,) = self.selected({"matchLabels": service["selector"]})
        target = {each["port"]: each["targetPort"] for each in service["ports"]}[int(port)]
        if not (number := port_of(workload, target)):
            raise KeyError(target)
        return workload, number

    def allows(self, caller, callee, port):
        """Whether the network policies let one workload's pods call another's."""
        return self._opens("egress", "to", caller, callee, port) and self._opens(
            "ingress", "from", callee, caller, port
        )

    def _opens(self, direction, side, workload, peer, port):
        policies = [each["spec"] for each in self.of_kind("NetworkPolicy")]
        policies = [
            policy
            for policy in policies
            if selects(policy["podSelector"], workload) and direction.title() in policy.get("policyTypes", ["Ingress"])
        ]
        return not policies or any(
            ("ports" not in rule or port in [each["port"] for each in rule["ports"]])
            and (side not in rule or any(selects(to["podSelector"], peer) for to in rule[side] if "podSelector" in to))
            for policy in policies
            for rule in policy.get(direction, ())
        )
