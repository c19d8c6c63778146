//! The neural networks, as kinds of classifier.

use weakspot_nets::{
    self as nets, Activation, Architecture, Examples, Network, Precision, Row, Rows, Schedule,
};

use crate::{
    Classifier, Epoch, Error, Fitted, Inputs, Kind, Parameter, Result, Settings, Shape, Training, magnitude,
};

/// The settings in Bansal's "Deep Learning to Detect Software Vulnerabilities".
const PAPER: &[(&str, &str)] = &[
    ("hidden", "256"),
    ("layers", "2"),
    ("activation", "tanh"),
    ("batch", "32"),
    ("epochs", "100"),
    ("rate", "0.001"),
    ("slow-after", "30"),
    ("patience", "10"),
    ("dropout", "0"),
];

/// The values that `preset=name` stands for.
pub(crate) fn preset(name: &str) -> Result<&'static [(&'static str, &'static str)]> {
    match name {
        "none" => Ok(&[]),
        "paper" => Ok(PAPER),
        _ => Err(Error::Setting(format!("`{name}` is not a preset; the presets are none and paper"))),
    }
}

const EMBEDDING: Parameter = Parameter {
    name: "embedding",
    default: "auto",
    help: "length of a word's vector; auto is 32, or 8 for each slot of an instruction",
};
const WORD2VEC: Parameter = Parameter {
    name: "word2vec",
    default: "auto",
    help: "start the words' vectors from word2vec: true, false, or auto for instructions only",
};
const FILTERS: Parameter = Parameter { name: "filters", default: "128", help: "filters in the convolution" };
const WIDTH: Parameter = Parameter { name: "width", default: "5", help: "steps that a filter sees" };

/// A kind of network, with the defaults that differ between kinds and the parameters that only some have.
macro_rules! kind {
    ($name:literal, $kind:ident, $shape:ident, $activation:literal, $batch:literal, $epochs:literal, $rate:literal $(, $own:expr)*) => {
        Kind {
            name: $name,
            shape: Shape::$shape,
            parameters: &[
                $($own,)*
                Parameter { name: "hidden", default: "64", help: "units in a hidden layer, in each direction" },
                Parameter { name: "layers", default: "1", help: "hidden layers" },
                Parameter { name: "activation", default: $activation, help: "tanh or relu" },
                Parameter { name: "dropout", default: "0.2", help: "share of the last hidden layer left out" },
                Parameter { name: "batch", default: $batch, help: "rows in a step of Adam" },
                Parameter { name: "epochs", default: $epochs, help: "most passes over the rows" },
                Parameter { name: "patience", default: "3", help: "epochs to wait for a lower validation loss; 0 never stops" },
                Parameter { name: "rate", default: $rate, help: "Adam's learning rate" },
                Parameter { name: "slow-after", default: "0", help: "epoch after which the rate is a tenth; 0 is never" },
                Parameter { name: "precision", default: "bf16", help: "f32, or bf16 where the CPU has it" },
                Parameter { name: "preset", default: "none", help: "paper: Bansal's settings in place of these defaults" },
            ],
            fit: |training, settings| fit(nets::Kind::$kind, training, settings),
            load: |bytes, vocabulary| load(nets::Kind::$kind, bytes, vocabulary),
        }
    };
}

pub const MLP: Kind = kind!("mlp", Mlp, Counts, "relu", "128", "20", "0.001");
pub const CNN: Kind =
    kind!("cnn", Cnn, Sequences, "relu", "32", "20", "0.001", EMBEDDING, WORD2VEC, FILTERS, WIDTH);
pub const LSTM: Kind = kind!("lstm", Lstm, Sequences, "tanh", "32", "30", "0.003", EMBEDDING, WORD2VEC);
pub const BLSTM: Kind = kind!("blstm", Blstm, Sequences, "tanh", "32", "30", "0.003", EMBEDDING, WORD2VEC);
pub const GRU: Kind = kind!("gru", Gru, Sequences, "tanh", "32", "30", "0.003", EMBEDDING, WORD2VEC);
pub const BGRU: Kind = kind!("bgru", Bgru, Sequences, "tanh", "32", "30", "0.003", EMBEDDING, WORD2VEC);
pub const CNN_LSTM: Kind =
    kind!("cnn-lstm", CnnLstm, Sequences, "tanh", "32", "30", "0.003", EMBEDDING, WORD2VEC, FILTERS, WIDTH);
pub const CNN_BLSTM: Kind =
    kind!("cnn-blstm", CnnBlstm, Sequences, "tanh", "32", "30", "0.003", EMBEDDING, WORD2VEC, FILTERS, WIDTH);

impl Rows for Inputs {
    fn count(&self) -> usize {
        self.rows()
    }

    fn row(&self, index: usize) -> Row<'_> {
        match self {
            Inputs::Counts(counts) | Inputs::Wide { known: counts, .. } => {
                let (ids, levels) = counts.row(index);
                Row { ids, values: levels.iter().map(|&level| magnitude(level)).collect() }
            }
            Inputs::Sequences(sequences) => Row { ids: sequences.row(index), values: Vec::new() },
        }
    }
}

impl Classifier for Network {
    fn score(&self, inputs: &Inputs) -> Vec<f32> {
        self.predict(inputs)
    }

    fn to_bytes(&self) -> Vec<u8> {
        Network::to_bytes(self)
    }
}

fn load(kind: nets::Kind, bytes: &[u8], vocabulary: usize) -> Result<Box<dyn Classifier>> {
    let network = Network::from_bytes(bytes).map_err(|error| Error::Damaged(error.to_string()))?;
    if (network.architecture().kind, network.architecture().vocabulary) != (kind, vocabulary) {
        return Err(Error::Damaged("its network doesn't fit its kind and vocabulary".into()));
    }
    Ok(Box::new(network))
}

fn fit(kind: nets::Kind, training: &Training, settings: &Settings) -> Result<Fitted> {
    let architecture = architecture(kind, training.inputs, settings)?;
    let schedule = Schedule {
        batch: settings.get("batch")?,
        epochs: settings.get("epochs")?,
        patience: settings.get("patience")?,
        rate: settings.get("rate")?,
        slow_after: settings.get("slow-after")?,
        dropout: settings.get("dropout")?,
        word2vec: chosen(settings, WORD2VEC)?.unwrap_or(architecture.slots > 1),
    };
    let Training { inputs, labels, weights, valid, seed, checkpoint, on_epoch } = *training;
    let valid_weights = valid.map(|(_, labels)| matching_weights(training, labels)).unwrap_or_default();
    let train = Examples { rows: inputs, labels, weights };
    let valid = valid.map(|(rows, labels)| Examples { rows, labels, weights: &valid_weights });
    let run = nets::Training { architecture, schedule, train, valid, seed, checkpoint };
    let trained = run.fit(&|it| on_epoch(&epoch(it))).map_err(|error| match error {
        nets::Error::OutOfRange { .. } | nets::Error::TooLarge(_) => Error::Setting(error.to_string()),
        _ => Error::Training(error.to_string()),
    })?;
    Ok(Fitted { classifier: Box::new(trained.network), history: trained.history.iter().map(epoch).collect() })
}

fn architecture(kind: nets::Kind, inputs: &Inputs, settings: &Settings) -> Result<Architecture> {
    let (vocabulary, slots) = match inputs {
        Inputs::Counts(counts) | Inputs::Wide { known: counts, .. } => (counts.columns(), 1),
        Inputs::Sequences(sequences) => (sequences.vocabulary, sequences.width),
    };
    Ok(Architecture {
        kind,
        vocabulary,
        slots,
        embedding: chosen(settings, EMBEDDING)?.unwrap_or(if slots > 1 { 8 } else { 32 }),
        filters: chosen(settings, FILTERS)?.unwrap_or(1),
        width: chosen(settings, WIDTH)?.unwrap_or(1),
        hidden: settings.get("hidden")?,
        layers: settings.get("layers")?,
        activation: one_of(settings, "activation", [("tanh", Activation::Tanh), ("relu", Activation::Relu)])?,
        precision: one_of(settings, "precision", [("f32", Precision::F32), ("bf16", Precision::Bf16)])?,
    })
}

/// A parameter's value, unless it is `auto` or this kind lacks it.
fn chosen<T: std::str::FromStr>(settings: &Settings, parameter: Parameter) -> Result<Option<T>> {
    let is_set = settings.all().any(|(name, value)| name == parameter.name && value != "auto");
    is_set.then(|| settings.get(parameter.name)).transpose()
}

fn one_of<T>(settings: &Settings, name: &str, choices: [(&str, T); 2]) -> Result<T> {
    let given: String = settings.get(name)?;
    let wrong = format!("parameter `{name}` must be {} or {}, not `{given}`", choices[0].0, choices[1].0);
    choices.into_iter().find(|(word, _)| *word == given).map(|(_, value)| value).ok_or(Error::Setting(wrong))
}

/// Weights that give each class of the validation rows the share that it has in training, so that the two
/// losses can be compared.
fn matching_weights(training: &Training, labels: &[bool]) -> Vec<f32> {
    let (mut mass, mut rows) = ([0.0_f64; 2], [0.0_f64; 2]);
    for (&label, &weight) in training.labels.iter().zip(training.weights) {
        mass[usize::from(label)] += f64::from(weight);
    }
    labels.iter().for_each(|&label| rows[usize::from(label)] += 1.0);
    labels.iter().map(|&label| (mass[usize::from(label)] / rows[usize::from(label)]) as f32).collect()
}

fn epoch(epoch: &nets::Epoch) -> Epoch {
    Epoch {
        loss: epoch.train.loss,
        accuracy: epoch.train.accuracy,
        valid_loss: epoch.valid.map(|score| score.loss),
        valid_accuracy: epoch.valid.map(|score| score.accuracy),
    }
}
