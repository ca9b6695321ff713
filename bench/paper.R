# The CITS paper's whole grid, on two workers. The picture goes to out/paper.png.
source("bench/common.R")
future::plan("multisession", workers = 2)
set.seed(1)
print(system.time(study <- simulation_study()))
scores <- xtabs(combined / 25 ~ method + model, subset(study, noise == 1 & alpha == 0.05))
print(round(addmargins(scores, 2, mean), 1))
dir.create("out", showWarnings = FALSE)
ggplot2::ggsave("out/paper.png", ggplot2::autoplot(study), width = 11, height = 7, dpi = 100)
