"""Reports. Statistics are pure, layouts make finished tables, and formats only draw them."""
