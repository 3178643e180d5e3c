"""Mistakes that the API server accepts, as it judges each object alone."""

from tests.deploy.manifests import ADDRESS, containers_of, main_of, name_of, pod_of, port_of


def mistakes(manifests):
    checks = (_services, _guardians, _pods, _calls)
    return [mistake for check in checks for mistake in check(manifests)]


def _services(manifests):
    for service in manifests.of_kind("Service"):
        for port in service["spec"]["ports"]:
            try:
                manifests.behind(name_of(service), port["port"])
            except (KeyError, ValueError):
                yield f"Service {name_of(service)} leads nowhere"


def _guardians(manifests):
    for scaler in manifests.of_kind("HorizontalPodAutoscaler"):
        target = scaler["spec"]["scaleTargetRef"]
        found = [each for each in manifests.of_kind(target["kind"]) if name_of(each) == target["name"]]
        if not found:
            yield f"autoscaler {name_of(scaler)} has no target"
        elif "replicas" in found[0]["spec"]:
            yield f"each apply would undo autoscaler {name_of(scaler)}"
    for budget in manifests.of_kind("PodDisruptionBudget"):
        if len(manifests.selected(budget["spec"]["selector"])) != 1:
            yield f"budget {name_of(budget)} does not cover exactly one workload"


def _pods(manifests):
    for workload in manifests.workloads:
        name, main = name_of(workload), main_of(workload)
        if pod_of(workload).get("enableServiceLinks", True):
            yield f"{name} has service links"
        if not all(each["securityContext"].get("readOnlyRootFilesystem") for each in containers_of(workload)):
            yield f"{name} can write to its image"
        for probe in (main.get(kind, {}) for kind in ("livenessProbe", "readinessProbe")):
            if "httpGet" in probe:
                monitor = _settings(manifests, workload).get("SKYCAPTION_MONITOR", "")
                if not monitor.endswith(f":{port_of(workload, probe['httpGet']['port'])}"):
                    yield f"{name} is probed on the wrong port"


def _calls(manifests):
    """The network policies must allow the calls that the settings name, and no others."""
    for caller in manifests.workloads:
        try:
            values = [value for each in containers_of(caller) for value in manifests.variables(each).values()]
            addresses = ADDRESS.findall(" ".join([*values, *main_of(caller).get("args", ())]))
            needed = {(name_of(callee), port) for callee, port in (manifests.behind(*each) for each in addresses)}
        except (KeyError, ValueError) as missing:
            yield f"{name_of(caller)} refers to a missing {missing}"
            continue
        allowed = {
            (name_of(callee), port["containerPort"])
            for callee in manifests.workloads
            for port in main_of(callee).get("ports", ())
            if manifests.allows(caller, callee, port["containerPort"])
        }
        yield from (f"{name_of(caller)} cannot reach {callee}" for callee, _ in needed - allowed)
        yield from (f"{name_of(caller)} has no need to reach {callee}" for callee, _ in allowed - needed)


def _settings(manifests, workload):
    try:
        return manifests.variables(main_of(workload))
    except KeyError:
        return {}
