"""The placement game: honeypots and sensors against attackers who know the policy, but not the draw."""
