//! Writes the few parts of the ONNX format that our graphs use. The numeric literals are ONNX's
//! protobuf field numbers.

use std::io;

use crate::embed::data_file::{DATA_FILE, DataFile, MAPPED_ALIGNMENT, Region};

const MICROSOFT: &str = "com.microsoft";

#[derive(Clone, Copy)]
pub enum Element {
    F32 = 1,
    I8 = 3,
    I64 = 7,
}

#[derive(Clone, Copy)]
pub enum Attribute {
    Float(&'static str, f32),
    Int(&'static str, i64),
}

/// An encoded protobuf message.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    fn int(mut self, field: u64, value: i64) -> Self {
        self.varint(field << 3);
        self.varint(value as u64);
        self
    }

    fn float(mut self, field: u64, value: f32) -> Self {
        self.varint(field << 3 | 5);
        self.0.extend(value.to_le_bytes());
        self
    }

    fn bytes(mut self, field: u64, value: impl AsRef<[u8]>) -> Self {
        self.varint(field << 3 | 2);
        self.varint(value.as_ref().len() as u64);
        self.0.extend(value.as_ref());
        self
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// The name of a value in the graph.
pub type Name = String;

pub struct Graph<'a> {
    fields: Message,
    names: usize,
    data: &'a mut DataFile,
}

impl<'a> Graph<'a> {
    pub fn new(data: &'a mut DataFile) -> Self {
        Self {
            fields: Message::default().bytes(2, "memcore"),
            names: 0,
            data,
        }
    }

    fn add(&mut self, field: u64, message: Message) {
        self.fields = std::mem::take(&mut self.fields).bytes(field, message);
    }

    fn fresh_name(&mut self) -> Name {
        self.names += 1;
        format!("v{}", self.names)
    }

    /// Declares an int64 input of shape `[texts, tokens]`.
    pub fn input(&mut self, name: &str) -> Name {
        let shape = ["texts", "tokens"]
            .iter()
            .fold(Message::default(), |shape, axis| {
                shape.bytes(1, Message::default().bytes(2, axis))
            });
        self.add(
            11,
            value_info(
                name,
                Message::default()
                    .int(1, Element::I64 as i64)
                    .bytes(2, shape),
            ),
        );
        name.to_owned()
    }

    /// Adds a constant tensor. A small one is stored in the graph, and a large one in the data
    /// file.
    pub fn weights(&mut self, element: Element, shape: &[usize], bytes: &[u8]) -> io::Result<Name> {
        if bytes.len() >= MAPPED_ALIGNMENT {
            let region = self.data.append(bytes)?;
            return Ok(self.mapped(element, shape, region));
        }
        let (name, tensor) = self.tensor(element, shape);
        self.add(5, tensor.bytes(9, bytes));
        Ok(name)
    }

    /// Adds a constant tensor that the data file already holds.
    pub fn mapped(&mut self, element: Element, shape: &[usize], region: Region) -> Name {
        let (name, tensor) = self.tensor(element, shape);
        let external_data = [
            ("location", DATA_FILE.to_owned()),
            ("offset", region.offset.to_string()),
            ("length", region.length.to_string()),
        ];
        let tensor = external_data.iter().fold(tensor, |tensor, (key, value)| {
            tensor.bytes(13, Message::default().bytes(1, key).bytes(2, value))
        });
        self.add(5, tensor.int(14, 1));
        name
    }

    fn tensor(&mut self, element: Element, shape: &[usize]) -> (Name, Message) {
        let name = self.fresh_name();
        let sizes = shape.iter().fold(Message::default(), |tensor, size| {
            tensor.int(1, *size as i64)
        });
        let tensor = sizes.int(2, element as i64).bytes(8, &name);
        (name, tensor)
    }

    pub fn floats(&mut self, shape: &[usize], numbers: &[f32]) -> io::Result<Name> {
        self.weights(Element::F32, shape, bytemuck::cast_slice(numbers))
    }

    /// Adds an operator and returns its output. The prefix `ms.` selects the `com.microsoft`
    /// domain.
    pub fn node(&mut self, operator: &str, inputs: &[&Name], attributes: &[Attribute]) -> Name {
        let output = self.fresh_name();
        let (domain, operator) = operator
            .strip_prefix("ms.")
            .map_or(("", operator), |operator| (MICROSOFT, operator));
        let node = inputs
            .iter()
            .fold(Message::default(), |node, input| node.bytes(1, input));
        let node = node
            .bytes(2, &output)
            .bytes(3, format!("{operator}_{output}"))
            .bytes(4, operator)
            .bytes(7, domain);
        let node = attributes
            .iter()
            .fold(node, |node, attribute| match *attribute {
                Attribute::Float(name, value) => node.bytes(
                    5,
                    Message::default().bytes(1, name).float(2, value).int(20, 1),
                ),
                Attribute::Int(name, value) => node.bytes(
                    5,
                    Message::default().bytes(1, name).int(3, value).int(20, 2),
                ),
            });
        self.add(1, node);
        output
    }

    /// Returns the bytes of the model file.
    pub fn finish(mut self, output: &Name) -> Vec<u8> {
        self.add(
            12,
            value_info(output, Message::default().int(1, Element::F32 as i64)),
        );
        let operator_set =
            |domain: &str, version| Message::default().bytes(1, domain).int(2, version);
        let model = Message::default()
            .int(1, 8)
            .bytes(7, self.fields)
            .bytes(8, operator_set("", 17))
            .bytes(8, operator_set(MICROSOFT, 1));
        model.0
    }
}

fn value_info(name: &str, tensor_type: Message) -> Message {
    Message::default()
        .bytes(1, name)
        .bytes(2, Message::default().bytes(1, tensor_type))
}
