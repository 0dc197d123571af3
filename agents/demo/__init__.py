"""The sample company, and a stand-in for every outside service."""

# She is no HubSpot owner, but has the same fields, so that one list can hold her and the reps.
OPERATOR = {"firstName": "Olga", "lastName": "Visser", "email": "olga@kadewerk.example"}
