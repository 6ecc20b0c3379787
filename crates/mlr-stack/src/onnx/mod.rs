//! Exports a model as an ONNX graph of standard operators.

mod decision;
mod graph;
mod proto;
mod rule;
mod sparse;

use crate::model::Model;
use graph::{Graph, Value};
use mlr_core::{Error, Result, ValueKind};
use prost::Message;
use rule::Members;
use std::collections::HashSet;
use std::path::Path;

/// The oldest set of operators in which `Softmax` works on one axis, and the format that came with it.
const OPERATOR_SET: i64 = 13;
const FORMAT_VERSION: i64 = 7;
/// Protocol buffers' own limit.
const MAX_BYTES: usize = i32::MAX as usize;
const PROBABILITIES: &str = "probabilities";
const CLASS: &str = "class";

impl Model {
    /// The model as an ONNX graph, with its input's conversion and its decision rule.
    ///
    /// It has a float32 matrix as input for each [needed](Self::needed) classifier, under that one's name.
    /// Its outputs are `probabilities` and `class`, a position among the labels in the metadata `classes`.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        let shape = self.layout().shape();
        let inputs = self.input_names();
        let reserved = inputs.iter().map(|(_, name)| name.clone()).collect();
        let graph = Graph::new(reserved);
        let probabilities =
            inputs.iter().map(|(at, name)| (*at, self.converted_input(&graph, *at, name))).collect();
        let members =
            Members { graph: &graph, classes: shape.classes(), count: shape.classifiers(), probabilities };
        let outputs = members.apply(self.rule());
        graph.output(PROBABILITIES, &outputs, proto::FLOAT, Some(shape.classes()));
        graph.output(CLASS, &decision::class(&outputs, self.decision()), proto::INT64, None);

        let model = proto::Model {
            ir_version: FORMAT_VERSION,
            producer_name: "mlr".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: graph.finish(self.method().name()),
            opset_import: vec![proto::OperatorSet { domain: String::new(), version: OPERATOR_SET }],
            metadata_props: self.metadata(&inputs),
        };
        match model.encoded_len() {
            bytes @ MAX_BYTES.. => {
                Err(Error::TooMany { what: "bytes in an ONNX file", limit: MAX_BYTES, found: bytes as u128 })
            }
            _ => Ok(model.encode_to_vec()),
        }
    }

    /// Writes [that graph](Self::to_onnx). A failure leaves any earlier file whole.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let bytes = self.to_onnx()?;
        mlr_core::write_atomically(path, |file| file.write_all(&bytes))
            .map_err(|error| Error::Io { path: path.into(), error })
    }

    /// Each input's classifier and name. A model that needs none still takes the first, to count the rows.
    fn input_names(&self) -> Vec<(usize, String)> {
        let mut needed = self.needed();
        needed.resize(needed.len().max(1), 0);
        let own = |classifier: usize| self.layout().classifiers().get(classifier).into_owned();
        let is_forbidden = |name: &str| ["", PROBABILITIES, CLASS].contains(&name);
        let mut taken: HashSet<String> = needed.iter().map(|&classifier| own(classifier)).collect();
        let name = |classifier: usize| {
            let mut name = own(classifier);
            if is_forbidden(&name) {
                while !taken.insert(name.clone()) {
                    name += "_input";
                }
            }
            (classifier, name)
        };
        needed.into_iter().map(name).collect()
    }

    fn lone_class(&self, classifier: usize) -> Option<usize> {
        self.conventions().classifiers.get(classifier)?.lone_class
    }

    /// A classifier's values, in the form that they had in training, as probabilities.
    fn converted_input<'g>(&self, graph: &'g Graph, classifier: usize, name: &str) -> Value<'g> {
        let classes = self.layout().shape().classes();
        let kind = self.conventions().values;
        let values = match self.lone_class(classifier) {
            None => graph.input(name, classes),
            Some(class) => {
                let own = graph.input(name, 1);
                let other = match kind {
                    // Unlike a product with zero, this is zero for an infinite logit too.
                    ValueKind::Logits => own.with_number("Min", 0.0).with_number("Max", 0.0),
                    _ => graph.number(1.0).with("Sub", &own),
                };
                graph.join(&if class == 0 { [own, other] } else { [other, own] })
            }
        };
        match kind {
            ValueKind::Logits => values.softmax(),
            ValueKind::Probabilities | ValueKind::Scores => values.normalised(None),
            ValueKind::Votes => values.normalised(Some(1.0 / classes as f64)),
        }
    }

    fn metadata(&self, inputs: &[(usize, String)]) -> Vec<proto::Property> {
        let labels = self.conventions().labels_of(self.layout());
        let lone: serde_json::Map<_, _> = inputs
            .iter()
            .filter_map(|(at, name)| {
                Some((name.clone(), labels.values[self.lone_class(*at)?].clone().into()))
            })
            .collect();
        let properties = [
            ("classes", serde_json::json!(labels.values).to_string()),
            ("label_type", labels.kind.name().into()),
            ("values", self.conventions().values.name().into()),
            ("lone_columns", serde_json::Value::Object(lone).to_string()),
        ];
        properties.into_iter().map(|(key, value)| proto::Property { key: key.into(), value }).collect()
    }
}
