"""From a company's records to a scenario: what they measure, and the text that states it."""
