"""Pages and plots. `page` builds a page and `style` a figure; each other module is one kind of report."""
