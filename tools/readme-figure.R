# Draws man/figures/readme.png. Run from the package's root.
library(cits)
fit <- cits(Seatbelts[, c("law", "PetrolPrice", "drivers", "front", "rear")], covariates = "law")
effects <- causal_effect(fit, "law", c("front", "rear"), horizon = 12, sustained = TRUE)

png("man/figures/readme.png", width = 10, height = 4.2, units = "in", res = 100)
grid::grid.newpage()
print(ggplot2::autoplot(fit), vp = grid::viewport(x = 0.28, width = 0.56))
print(ggplot2::autoplot(effects), vp = grid::viewport(0.78, 0.5, 0.42, 0.85))
invisible(dev.off())
print(effects[effects$step == 12, ])
