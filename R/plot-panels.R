# What the plots of tables share: panels, captions and bands.

# The caption of a plot that shows only the `most` `best` of `count` things.
cut_note <- function(best, most, count, things) {
  if (count > most) paste0("The ", best, " ", most, " of ", with_commas(count), " ", things, ".")
}

# Three rows of four stay legible on a default device.
max_variable_panels <- 12

whole_breaks <- function(limits) unique(round(pretty(limits)))

as_panels <- function(names, chosen) factor(names, chosen, make.unique(printable(chosen)))

# The rows of the `variables`, or of the first `most`, with a `panel` each.
in_variable_panels <- function(shown, names, variables, most) {
  all <- unique(names)
  chosen <- if (is.null(variables)) utils::head(all, most) else all[unique(match_variables(variables, all))]
  shown$panel <- as_panels(names, chosen)
  left_out <- if (is.null(variables)) cut_note("first", most, length(all), "variables")
  structure(shown[!is.na(shown$panel), ], left_out = left_out)
}

rows_to_plot <- function(object, columns) {
  if (!all(columns %in% names(object)) || nrow(object) == 0) {
    abort("argument", "A plot needs some rows, with the columns {.field {columns}}.")
  }
  as.data.frame(object)
}

plotted_rows <- function(object, keys) rows_to_plot(object, c(keys, interval_columns))

result_style <- function(object, notes, subtitle = attr(object, "about")) {
  caption <- c(notes, attr(object, "note"))
  list(
    ggplot2::labs(
      subtitle = if (length(subtitle)) printable(subtitle),
      caption = if (length(caption)) paste(strwrap(printable(caption), 100), collapse = "\n")
    ),
    ggplot2::theme_bw(),
    caption_theme()
  )
}

caption_theme <- function() {
  ggplot2::theme(
    plot.caption = ggplot2::element_text(colour = "grey30", size = 8, hjust = 0, margin = ggplot2::margin(8)),
    plot.caption.position = "plot"
  )
}

# A band needs two steps, so a single one gets a bar.
band_plot <- function(shown, along, object, notes, behind) {
  limits <- ggplot2::aes(ymin = .data$conf_low, ymax = .data$conf_high)
  blue <- colours[["blue"]]
  layers <- if (anyDuplicated(shown$panel)) {
    list(ggplot2::geom_ribbon(limits, fill = blue, alpha = 0.2), ggplot2::geom_line(colour = blue))
  } else {
    ggplot2::geom_pointrange(limits, colour = blue)
  }
  ggplot2::ggplot(shown, ggplot2::aes(.data[[along]], .data$estimate)) +
    behind +
    layers +
    ggplot2::facet_wrap(~panel, scales = "free_y") +
    result_style(object, notes)
}

edge_labels <- function(edges, arrow = "->") printable(paste(edges$from, arrow, edges$to, recycle0 = TRUE))

link_labels <- function(edges) edge_labels(edges, ifelse(edges$directed, "->", "--"))

# Times in a class that ggplot2 has a scale for. Those of data.table are integers, which cannot hold a half.
plain_times <- function(numbers, times) {
  if (inherits(times, "Date")) {
    return(.Date(numbers))
  }
  if (inherits(times, "POSIXt")) .POSIXct(numbers, attr(times, "tzone")) else numbers
}

plotted_times <- function(time) plain_times(as.double(time), time)
