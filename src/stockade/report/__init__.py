"""Result records as HTML and JSON. Nothing here simulates or trains."""
