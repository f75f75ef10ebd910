# Both agents must push the same way, and with a network each, qmix never moves the box home.
share_policy_params: true
