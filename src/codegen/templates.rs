//! Rendering with the embedded Tera templates, or with a folder's in their place.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};
use std::{fs, io};

use serde::Serialize;
use tera::{Context, Tera};

use super::embedded::SOURCES;
use crate::error::{Error, Result};

/// By name, such as `tensor/sweep.cu`. The file's name has `.tera` added.
#[derive(Debug)]
pub(crate) struct Templates(BTreeMap<Cow<'static, str>, Template>);

#[derive(Debug)]
struct Template {
    text: Cow<'static, str>,
    /// Unless it is embedded.
    path: Option<PathBuf>,
    /// Itself and those that it uses. Parsing all of them would delay every first result.
    parsed: OnceLock<Result<Tera>>,
}

impl Templates {
    /// Those of the folder are read now.
    pub fn new(folder: Option<&Path>) -> Result<Arc<Self>> {
        static EMBEDDED: LazyLock<Arc<Templates>> = LazyLock::new(|| Arc::new(Templates::embedded()));
        let Some(folder) = folder else { return Ok(Arc::clone(&EMBEDDED)) };
        let mut templates = Self::embedded();
        templates.read_folder(folder, "")?;
        let is_used = |name: &str, template: &Template| {
            is_embedded(name)
                || template.has_components()
                || templates.0.values().any(|other| other.quoted().any(|text| text == name))
        };
        let unused = templates.0.iter().filter(|(name, template)| !is_used(name, template));
        unused.filter_map(|(_, template)| template.path.as_deref()).for_each(warn_of_stray);
        if templates.0.values().all(|template| template.path.is_none()) {
            warn_of_stray(folder);
        }
        Ok(Arc::new(templates))
    }

    pub(super) fn render(&self, template: &str, kernel_name: &str, plan: &impl Serialize) -> Result<String> {
        let parse = || {
            let mut tera = Tera::new();
            tera.add_raw_templates(self.used_by(template)).map_err(|error| self.explain(&error))?;
            Ok(tera)
        };
        let tera = self.0[template].parsed.get_or_init(parse).as_ref().map_err(Error::clone)?;
        let mut context = Context::from_serialize(plan).map_err(|error| self.explain(&error))?;
        context.insert("name", kernel_name);
        tera.render(template, &context).map_err(|error| self.explain(&error))
    }

    /// Names and texts. A template names another only as a string literal, but any of them may call a component.
    pub fn used_by<'a>(&'a self, root: &'a str) -> Vec<(&'a str, &'a str)> {
        let (mut used, mut unread) = (BTreeSet::new(), vec![root]);
        unread
            .extend(self.0.iter().filter(|(_, template)| template.has_components()).map(|(name, _)| &**name));
        while let Some(name) = unread.pop() {
            if used.insert(name) {
                unread.extend(self.0[name].quoted().filter(|&text| self.0.contains_key(text)));
            }
        }
        used.into_iter().map(|name| (name, &*self.0[name].text)).collect()
    }

    fn embedded() -> Self {
        Self(SOURCES.iter().map(|&(name, text)| (name.into(), Template::new(text.into(), None))).collect())
    }

    /// Templates lie at most one folder down.
    fn read_folder(&mut self, folder: &Path, prefix: &str) -> Result<()> {
        let failed = |path: &Path, error: io::Error| {
            Error::Template(format!("cannot read templates from {}: {error}", path.display()))
        };
        for child in fs::read_dir(folder).map_err(|error| failed(folder, error))? {
            let path = child.map_err(|error| failed(folder, error))?.path();
            // Editors and file managers keep hidden files of their own.
            let name = path.file_name().and_then(|name| name.to_str()).filter(|name| !name.starts_with('.'));
            if let Some(name) = name.and_then(|name| name.strip_suffix(".tera")) {
                let text = crate::files::read_text(&path).map_err(|error| failed(&path, error))?;
                self.0
                    .insert(format!("{prefix}{name}").into(), Template::new(text.into(), Some(path.clone())));
            } else if let Some(name) = name.filter(|_| prefix.is_empty() && path.is_dir()) {
                self.read_folder(&path, &format!("{name}/"))?;
            } else if name.is_some_and(|name| is_embedded(&format!("{prefix}{name}"))) {
                warn_of_stray(&path);
            }
        }
        Ok(())
    }

    /// Tera's report, with the files in place of the names.
    fn explain(&self, error: &tera::Error) -> Error {
        let with_file = |report: String, (name, template): (&Cow<str>, &Template)| {
            let file =
                template.path.as_ref().map_or(format!("{name}.tera"), |path| path.display().to_string());
            report.replace(&format!(" {name}:"), &format!(" {file}:"))
        };
        Error::Template(
            self.0.iter().fold(error.to_string().trim_start_matches("error: ").to_owned(), with_file),
        )
    }
}

fn is_embedded(name: &str) -> bool {
    SOURCES.iter().any(|&(embedded, _)| embedded == name)
}

fn warn_of_stray(path: &Path) {
    tracing::warn!("{} replaces no template; their paths are like tensor/sweep.cu.tera", path.display());
}

impl Template {
    fn new(text: Cow<'static, str>, path: Option<PathBuf>) -> Self {
        Self { text, path, parsed: OnceLock::new() }
    }

    fn has_components(&self) -> bool {
        self.text.contains("endcomponent")
    }

    /// Its string literals, and more.
    fn quoted(&self) -> impl Iterator<Item = &str> {
        self.text.split(['"', '\'', '`'])
    }
}
