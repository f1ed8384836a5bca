"""What a request to a plugin's API does, whatever its method. The gate and `httpRequest` both go by this.

Start at `effects.classify`. `branches.reason_for_person` then says whether Guardian's word is enough.
"""
