//! The flags of every command that reads text.

use w2v::Decoding;

#[derive(clap::Args)]
pub struct EncodingArgs {
    /// The encoding of text files, such as latin1, windows-1251 or shift_jis [default: utf-8]
    #[arg(long, value_name = "LABEL", value_parser = Decoding::from_label)]
    encoding: Option<Decoding>,
    /// Replace bytes that do not decode, where otherwise they are an error
    #[arg(long)]
    lossy: bool,
}

impl EncodingArgs {
    pub fn decoding(&self) -> Decoding {
        self.encoding.unwrap_or_default().lossy(self.lossy)
    }
}
