"""Read the request fields of a route."""


def get_request(pm, name="liam", slot="main"):
    return pm.show(name).routes[slot].request
